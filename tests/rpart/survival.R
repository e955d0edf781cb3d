# Fits rpart's survival tree to a table that survival.py wrote, and prints the result as JSON.
library(rpart)
library(survival)

table <- read.csv(commandArgs(trailingOnly = TRUE)[1], stringsAsFactors = TRUE, na.strings = "")
features <- setdiff(names(table), c("time", "event", "weight", "fold"))
fit <- rpart(reformulate(features, "Surv(time, event)"), table,
  weights = weight, method = "exp", xval = table$fold, y = TRUE
)
curve <- survfit(Surv(time, event) ~ 1, table, weights = weight)
times <- unname(quantile(table$time, 0:10 / 10))
result <- list(
  exposures = head(unname(fit$y[, 1]), 100),
  risks = fit$frame$yval[fit$where],
  cp_table = unname(fit$cptable),
  times = times,
  survival = summary(curve, times, extend = TRUE)$surv
)
cat(jsonlite::toJSON(result, digits = I(12)))
