"""From targets to rules: trees on disjoint partitions, merged into one scorecard."""
