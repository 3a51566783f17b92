"""Import, export, backup and restore. The `memflow` command is their only public face."""
