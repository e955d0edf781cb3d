"""From cells of text to typed values."""
