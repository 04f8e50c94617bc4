"""The textbook formulas in mpmath, at any precision: a second derivation, too plain to be wrong."""

import lazy_loader

# The public names are listed in `__init__.pyi`. Each module loads when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
