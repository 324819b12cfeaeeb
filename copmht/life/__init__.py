"""The life cycle around the EM engine: which events exist, and which stories may be theirs."""
