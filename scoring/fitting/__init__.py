"""From features to a fitted, validated model: recipes, cohorts, periods and folds."""
