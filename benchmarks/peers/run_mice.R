# METHOD DRAWS TABLES.csv RESULTS.csv: impute each simulated table with mice, analyse it and pool.
# The results hold each draw's estimates too, so that another pooling can be checked on them.
suppressMessages(library(mice))
arguments <- commandArgs(trailingOnly = TRUE)
tables <- read.csv(arguments[3])
set.seed(0)
invisible(mice(nhanes, m = 1, maxit = 1, method = arguments[1], printFlag = FALSE))  # loads code

analyse <- function(table) {
  seconds <- system.time(
    drawn <- mice(table[-1], m = as.integer(arguments[2]), method = arguments[1], printFlag = FALSE),
    gcFirst = FALSE
  )
  models <- list(mean = y ~ 1, slope = y ~ x * z, interaction = y ~ x * z)
  terms <- c(mean = "(Intercept)", slope = "x", interaction = "x:z")
  completed <- complete(drawn, "all")
  do.call(rbind, lapply(names(terms), function(quantity) {
    fits <- lapply(completed, function(rows) lm(models[[quantity]], rows))
    term <- terms[[quantity]]
    each <- data.frame(
      simulation = table$simulation[1], quantity = quantity,
      estimate = sapply(fits, function(fit) coef(fit)[[term]]),
      variance = sapply(fits, function(fit) vcov(fit)[term, term]),
      complete_df = df.residual(fits[[1]]), seconds = seconds[["user.self"]] + seconds[["sys.self"]]
    )
    # mice's own pooling is slow, and a few tables are enough to compare with it.
    if (table$simulation[1] >= 10) return(cbind(each, r_estimate = NA, r_error = NA, r_df = NA, r_low = NA))
    pooled <- summary(pool(as.mira(fits)), conf.int = TRUE)
    pooled <- pooled[pooled$term == term, ]
    cbind(each, r_estimate = pooled$estimate, r_error = pooled$std.error, r_df = pooled$df,
          r_low = pooled[["2.5 %"]])
  }))
}

write.csv(do.call(rbind, lapply(split(tables, tables$simulation), analyse)), arguments[4], row.names = FALSE)
