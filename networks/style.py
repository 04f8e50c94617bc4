"""The colours and type that diagrams and plots share."""

# Okabe and Ito's colours, which stay distinct with colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
BLUE, ORANGE = PALETTE[:2]
INK, FAINT, PAPER = "#1A1A1A", "#666666", "#FFFFFF"
FONTS = ("Helvetica", "Arial", "Liberation Sans")


def tint(colour: str, strength: float) -> str:
    """Return a colour mixed with white. A strength of 1 leaves it as it is."""
    parts = (round(255 + strength * (part - 255)) for part in bytes.fromhex(colour[1:]))
    return "#" + bytes(parts).hex().upper()


def grey(colour: str) -> str:
    """Return the grey that is as light as a colour."""
    red, green, blue = bytes.fromhex(colour[1:])
    return "#" + f"{round(0.3 * red + 0.59 * green + 0.11 * blue):02X}" * 3
