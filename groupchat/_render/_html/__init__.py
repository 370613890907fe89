"""A transcript as HTML. It may import what `_render` may."""
