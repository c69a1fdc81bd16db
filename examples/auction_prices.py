"""Auction prices, validated by sale date and scored by RMSLE.

Usage: python auction_prices.py TrainAndValid.csv [Test.csv] [--out submission.csv]

The files are those of Kaggle's Blue Book for Bulldozers (data by Fast Iron).
"""

import argparse

import holdwater as hw

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("sales", help="past sales, with SalePrice")
parser.add_argument("new", nargs="?", help="sales to price; by default the same file")
parser.add_argument("--out", default="submission.csv")
parser.add_argument("--report", help="also write an HTML report")
args = parser.parse_args()

forest = hw.Learner("forest", n_estimators=40, max_samples=20_000, categories="means")
boosted = hw.Learner("lightgbm", n_estimators=150, learning_rate=0.1)
model = hw.fit(
    args.sales,
    target="SalePrice",
    time="saledate",
    valid=0.15,
    metric="rmsle",
    na="YearMade=1000",
    drop="SalesID",
    layers=[[forest, boosted]],
    report=args.report,
)
# The forest scores far better on the rows that it trained on than on later sales.
print(model)
model.write_predictions(args.new or args.sales, args.out, keep="SalesID", name="SalePrice")
