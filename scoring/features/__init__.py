"""Model inputs, cohort criteria and outcomes, each written once as SQL and built as of an index date."""
