matmuls = files('matmuls.c')
unit_tests += {'cost-features': {'sources': files('features.c') + matmuls}}
if xgboost.found()
  unit_tests += {'cost-learning': {'sources': files('learning.c') + matmuls}}
endif
