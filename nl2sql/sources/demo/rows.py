"""Generate the demo shop's rows. Every name in them is made up."""

import random
from datetime import date, timedelta
from decimal import Decimal
from typing import Any

Rows = list[tuple[Any, ...]]

_SEED = 7
_FIRST_DAY = date(2024, 1, 1)
_DAYS = 731

_STORES = [
    ("Canal Kitchen", "Amsterdam"),
    ("Harbour Pantry", "Lisbon"),
    ("Old Town Larder", "Kraków"),
    ("Riverside Cookshop", "Lyon"),
]
_COUNTRIES = ["Netherlands", "Portugal", "Poland", "France", "Germany", "Spain"]
_SUPPLIERS = ["Alder & Ash", "Brightforge", "Casa Barro", "Dunmill", "Eisvogel", "Fennel Works"]
_RANGES = {"Everyday": "1", "Classic": "1.5", "Professional": "2.4"}
_GOODS = {
    "Cookware": {"Frying Pan": 34, "Stockpot": 52, "Wok": 41},
    "Knives": {"Chef's Knife": 48, "Bread Knife": 29, "Paring Knife": 14},
    "Baking": {"Loaf Tin": 12, "Rolling Pin": 15, "Mixing Bowl": 18},
    "Coffee and Tea": {"Grinder": 61, "Teapot": 27, "Kettle": 45},
    "Tableware": {"Dinner Plate": 9, "Carafe": 22, "Salad Bowl": 24},
    "Storage": {"Spice Rack": 19, "Bread Bin": 31, "Glass Jar": 6},
}
_GIVEN_NAMES = "Ada Bram Carla Dario Elin Femke Goran Hana Ines Jonas Kaja Luc Marta Nuno Zoë"
_FAMILY_NAMES = "Aldana Brouwer Costa Duval Engel Ferro Gorski Haas Ibarra Janda Klein O'Dea Roux"
_REMARKS = ["Broke within a month", "Not as pictured", "Does the job", "Well made", "Used daily"]


def generate_rows() -> dict[str, Rows]:
    """Return the rows of each table, with a table before those that refer to it."""
    dice = random.Random(_SEED)
    employees, customers, products = _employees(dice), _customers(dice), _products(dice)
    orders = _orders(dice, employees, customers)
    lines: Rows = [
        (order[0], product[0], dice.choice([1, 1, 1, 2, 2, 4]), product[4])
        for order in orders
        for product in dice.sample(products[:-3], dice.randint(1, 4))  # Three never sell.
    ]
    return {
        "stores": [(n, *store, date(2015 + 2 * n, 3, 1)) for n, store in enumerate(_STORES, 1)],
        "employees": employees,
        "customers": customers,
        "suppliers": [(n, name, dice.choice(_COUNTRIES)) for n, name in enumerate(_SUPPLIERS, 1)],
        "categories": list(enumerate(_GOODS, 1)),
        "products": products,
        "orders": orders,
        "order_lines": lines,
        "reviews": _reviews(dice, orders, lines),
    }


def _names(dice: random.Random, count: int) -> list[str]:
    names = [f"{a} {b}" for a in _GIVEN_NAMES.split() for b in _FAMILY_NAMES.split()]
    return dice.sample(names, count)


def _employees(dice: random.Random) -> Rows:
    posts: Rows = [("Director", None, None)]
    for store in range(1, len(_STORES) + 1):
        posts.append(("Store Manager", store, 1))
        posts += [("Sales Assistant", store, len(posts))] * dice.randint(2, 4)
    return [
        (n, name, *post, _FIRST_DAY - timedelta(dice.randint(20, 280)))
        for n, (name, post) in enumerate(zip(_names(dice, len(posts)), posts, strict=True), 1)
    ]


def _customers(dice: random.Random) -> Rows:
    return [
        (
            n,
            name,
            f"customer{n}@example.com" if dice.random() < 0.85 else None,
            dice.choices(_COUNTRIES, weights=[5, 4, 4, 5, 2, 1])[0],
            _FIRST_DAY - timedelta(dice.randint(1, 900)),
        )
        for n, name in enumerate(_names(dice, 180), 1)
    ]


def _products(dice: random.Random) -> Rows:
    rows: Rows = []
    for category, goods in enumerate(_GOODS.values(), 1):
        for good, base in goods.items():
            for line, factor in _RANGES.items():
                supplier = dice.randint(1, len(_SUPPLIERS)) if dice.random() < 0.9 else None
                price = round(base * Decimal(factor)) - Decimal("0.05")
                rows.append((len(rows) + 1, f"{line} {good}", category, supplier, price))
    return rows


def _orders(dice: random.Random, employees: Rows, customers: Rows) -> Rows:
    rows: Rows = []
    for n, day in enumerate(sorted(dice.randrange(_DAYS) for _ in range(900)), 1):
        seller = dice.choice(employees[1:])
        ordered = _FIRST_DAY + timedelta(day)
        status = dice.choices(["delivered", "returned", "cancelled"], weights=[88, 5, 7])[0]
        if day > _DAYS - 12:
            status = "pending"
        was_sent = status in ("delivered", "returned")
        shipped = ordered + timedelta(dice.randint(0, 6)) if was_sent else None
        served_by = seller[0] if dice.random() < 0.8 else None
        customer = dice.choice(customers[:-12])[0]  # Twelve never order.
        rows.append((n, customer, seller[3], served_by, status, ordered, shipped))
    return rows


def _reviews(dice: random.Random, orders: Rows, lines: Rows) -> Rows:
    rows: Rows = []
    for n, (order, product, *_) in enumerate(dice.sample(lines, 320), 1):
        stars = dice.choices([1, 2, 3, 4, 5], weights=[1, 1, 3, 6, 7])[0]
        remark = _REMARKS[stars - 1] if dice.random() < 0.6 else None
        rows.append((n, product, orders[order - 1][1], stars, remark))
    return rows
