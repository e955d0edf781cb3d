"""Changes a fitted tree by hand. An edit changes the shape, and the grower fills in the rest."""
