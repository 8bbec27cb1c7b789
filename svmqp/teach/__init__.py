"""Teaching: the explorer and the exercises."""
