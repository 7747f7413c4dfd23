# Owner: Tony Pino (Kaggle), from Domain.com.au.
# Licence: CC BY-NC-SA 4.0 (not verified).
# Source: melb_data.csv in the GitHub repository Orange-905/melb-data, at commit
#   8921779438785e423034a95c8de53ba54c879233.
# Preparation: the last column, `target`, is the logarithm of Price. Date is in days. Dropped:
#   Address. The file has 13,580 rows and 19 features, and a gap is an empty cell.
loader:
  _target_: missfit.study.run.supplied.supplied_table
  name: melbourne_housing
  sha256: '72725d587a00c367a1f34abe62304fcd8fcbacd0360a5795e08961b0f842cbc5'
task: regression
