"""Recurrent associative memory, and one update of it as a channel (thesis Sec. 16)."""

from networks.memory.associative import AssociativeMemory, Recall
from networks.memory.theory import Basin, basin, memory_capacity, update_channel

__all__ = ["AssociativeMemory", "Basin", "Recall", "basin", "memory_capacity", "update_channel"]
