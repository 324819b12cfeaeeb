"""Sources and featurizers: raw items in, featurized stories out."""
