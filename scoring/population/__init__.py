"""Where the need is: everyone in one segment, with their use of care, totalled by place."""
