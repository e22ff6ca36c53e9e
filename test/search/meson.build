unit_tests += {
  'search-statistics': {'sources': files('statistics.c')},
  'search-strategies': {'sources': files('strategies.c')},
}
