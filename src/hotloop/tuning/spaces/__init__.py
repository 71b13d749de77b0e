"""Where changes come from. Each module offers one kind as dimensions."""
