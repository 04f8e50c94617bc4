"""The one validated form of a network, which every engine reads."""
