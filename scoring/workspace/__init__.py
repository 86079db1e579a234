"""What a workspace holds on disk, and the queries that the command line and the pages share."""
