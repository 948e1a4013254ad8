"""How good the rules are, judged on labels that they did not see."""
