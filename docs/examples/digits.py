"""Grow a network that tells handwritten 3s from 5s, check its forecast, and draw it.

The images are scikit-learn's copy of Alpaydin and Kaynak's Optical Recognition of Handwritten
Digits. The two tables that this script saves can be given to `chancalc fit` and `predict`.
"""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from networks import draw
from networks.learning import learn

digits = load_digits(as_frame=True).frame.rename(columns={"target": "digit"})
digits = digits[digits.digit.isin([3, 5])]
train, test = train_test_split(digits, test_size=1 / 3, stratify=digits.digit, random_state=0)
train.to_csv("digits-train.csv", index=False)
test.to_csv("digits-test.csv", index=False)

network = learn(train.drop(columns="digit"), train.digit)
print(network)
print(f"held out  error {network.error(test, test.digit):.2%} ({len(test)} rows)")
draw(network.graph).save("digits.svg")
print("drawn in  digits.svg")
