"""The quality classifier of exports: a convex model, so that what it forgets can be certified."""
