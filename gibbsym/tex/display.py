def equations(x): return ""
