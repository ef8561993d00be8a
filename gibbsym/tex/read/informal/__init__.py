"""Mathematics as physicists write it, with no declarations: the strict reader, made to choose."""
