"""Does SDIL keep a network learning under component error as it grows? The main study."""
