"""Does the borough help to predict rent? Regression formulas compared on unseen rows.

Usage: python rent_formulas.py streeteasy.csv [day.csv]

The rentals are StreetEasy's, published by Codecademy. The daily bike hires are Capital
Bikeshare's, prepared by Hadi Fanaee-T and Joao Gama.
"""

import argparse

import holdwater as hw

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("rentals")
parser.add_argument("bikes", nargs="?")
args = parser.parse_args()

flat = "rent ~ bedrooms + bathrooms + size_sqft + min_to_subway + floor"
result = hw.compare(args.rentals, [flat, flat + " + borough"], metric="prmse")
print(result, result.summary(), sep="\n\n")

if args.bikes:
    # The rows are dated, so each formula is scored on days later than those that it was fitted to.
    weather = "cnt ~ instant + temp + hum + windspeed"
    print("", hw.compare(args.bikes, [weather, weather + " + I(temp^2)"]), sep="\n")
