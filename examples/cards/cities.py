"""Where payments are made: reference data for the generator and the travel rule."""

from typing import NamedTuple


class City(NamedTuple):
    country: str
    name: str
    latitude: float
    longitude: float


CITIES = [
    City("US", "New York", 40.71, -74.01),
    City("US", "Houston", 29.76, -95.37),
    City("US", "Seattle", 47.61, -122.33),
    City("US", "Chicago", 41.88, -87.63),
    City("UK", "London", 51.51, -0.13),
    City("DE", "Berlin", 52.52, 13.40),
    City("FR", "Paris", 48.86, 2.35),
    City("JP", "Tokyo", 35.68, 139.69),
    City("BR", "Recife", -8.05, -34.88),
    City("IN", "Mumbai", 19.08, 72.88),
    City("AU", "Sydney", -33.87, 151.21),
]
