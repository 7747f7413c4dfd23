# Owner: Australian Bureau of Meteorology; G. Williams (rattle).
# Licence: GPL>=2 (package); data (c) Commonwealth of Australia.
# Source: data/weatherAUS.RData in the GitHub repository cran/rattle, at commit
#   bf78d23bc485a630f89291668d39a1965584e6d1.
# Preparation: the last column, `target`, is RainTomorrow. Date became Year and Month. Dropped:
#   Date, RISK_MM. The file has 40,000 of the source's rows and 23 features, and a gap is an empty
#   cell.
loader:
  _target_: missfit.study.run.supplied.supplied_table
  name: rain_australia
  sha256: '53fd5ba9f7479234385cb06cf69235bb7fc2bf188e4ea0bdd1ebf5d27f7e7464'
task: binary
