"""The bundled examples. `tinyrl-gen init NAME` copies one."""
