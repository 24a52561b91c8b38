"""Alternate two tasks over a range of periods, and see whether SDIL removes the error floor."""
