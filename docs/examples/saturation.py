"""Add eigenvector neurons until they saturate, check the forecast, and draw the reduced channel.

The images are scikit-learn's copy of Alpaydin and Kaynak's Optical Recognition of Handwritten
Digits, and the question is whether a digit is odd.
"""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from networks import draw, eigen_layer, grow, predict

images, digits = load_digits(return_X_y=True)
train, test, odd, truth = train_test_split(images, digits % 2, test_size=1 / 3, random_state=0)

growth = grow(eigen_layer(train, odd))
print(growth)
print(f"forecast   {growth.reduction.answer}")
print(f"held out   {(predict(growth.graph, test) != truth).mean():.3g} on {len(test)} new images")

draw(growth).save("saturation.svg")
print("drawn in   saturation.svg")
