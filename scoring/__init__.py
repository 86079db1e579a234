"""The batch side: tables to records, features, models, validation and a published run."""
