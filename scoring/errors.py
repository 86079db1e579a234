class InputError(Exception):
    """Something the user can put right. The message names the cause and the fix; the command exits 2."""
