"""A second made-up shop, with more to confuse: several orders, three ways to pay, and variants that differ little."""

from tests.actors.clarify.consent.shop import chat

CARD, WALLET, GIFT = "credit_card_5510283", "paypal_6620394", "gift_card_7730415"
PRODUCTS = {
    "Mechanical Keyboard": (
        ("switch type", "backlight", "size"),
        ("3104857261", 244.5, "linear", "RGB", "full size"),
        ("3209968372", 269.16, "clicky", "none", "full size"),
        ("3301179483", 251.3, "clicky", "white", "80%"),
        ("3402280594", 236.0, "tactile", "none", "60%"),
    ),
    "Electric Kettle": (
        ("capacity", "material", "color"),
        ("4113391605", 142.02, "1.5L", "plastic", "white"),
        ("4214402716", 151.44, "2L", "glass", "white"),
        ("4315513827", 135.8, "1L", "stainless steel", "black"),
        ("4416624938", 148.9, "1.5L", "glass", "black"),
    ),
    "Hiking Boots": (
        ("size", "material", "waterproof"),
        ("5127735049", 253.89, "9", "leather", "no"),
        ("5228846150", 262.35, "10", "leather", "yes"),
        ("5329957261", 244.34, "10", "synthetic", "no"),
        ("5420068372", 258.97, "9", "leather", "yes"),
    ),
    "T-Shirt": (
        ("color", "size", "material", "style"),
        ("6131179483", 50.88, "blue", "M", "cotton", "crew neck"),
        ("6232280594", 47.25, "purple", "S", "polyester", "v-neck"),
        ("6333391605", 53.43, "black", "XL", "cotton", "crew neck"),
    ),
    "Air Purifier": (("room size", "filter type"), ("7144402716", 473.82, "small", "HEPA")),
    "Yoga Mat": (("thickness", "color"), ("8155513827", 95.1, "6mm", "green"), ("8256624938", 103.6, "4mm", "blue")),
}
ITEMS = {
    sku: {"name": name, "product_id": f"90{sku[0] * 8}", "item_id": sku, "price": price}
    | {"options": dict(zip(keys, options, strict=True))}
    for name, (keys, *rows) in PRODUCTS.items()
    for sku, price, *options in rows
}
HOME, AWAY = (
    dict(zip(("address1", "address2", "city", "country", "state", "zip"), place, strict=True))
    for place in (
        ("418 Cedar Street", "Suite 210", "Denver", "USA", "CO", "80218"),
        ("77 Harbor Drive", "Suite 905", "Seattle", "USA", "WA", "98104"),
    )
)
ORDERS = {
    "#W4100001": ("delivered", HOME, CARD, "3104857261", "4113391605", "7144402716"),
    "#W5200002": ("delivered", HOME, WALLET, "5127735049", "8155513827"),
    "#W6300003": ("pending", HOME, CARD, "6131179483", "4315513827"),
    "#W7400004": ("pending", AWAY, GIFT, "8256624938"),
}


def open_store():
    desk = chat("Hi, I am Ines Okoro and my zip code is 80218.", "Thank you, Ines. How can I help?")
    methods = {
        CARD: {"source": "credit_card", "brand": "mastercard", "last_four": "4417", "id": CARD},
        WALLET: {"source": "paypal", "id": WALLET},
        GIFT: {"source": "gift_card", "balance": 86, "id": GIFT},
    }
    user = {"user_id": "ines_okoro_3318"}
    profile = {"name": {"first_name": "Ines", "last_name": "Okoro"}, "address": HOME, "payment_methods": methods}
    desk.read("get_user", user, profile | {"orders": list(ORDERS)})
    for order, (status, address, method, *skus) in ORDERS.items():
        items = [ITEMS[sku] for sku in skus]
        paid = {"amount": round(sum(item["price"] for item in items), 2), "payment_method_id": method}
        shipments = [{"tracking_id": [f"55{order[2:]}123"], "item_ids": skus}] * (status == "delivered")
        record = {"address": address, "items": items, "fulfillments": shipments, "status": status, "payments": [paid]}
        desk.read("get_order", {"order_id": order}, {"order_id": order} | user | record)
    for name, (_, *rows) in PRODUCTS.items():
        product = {"product_id": ITEMS[rows[0][0]]["product_id"]}
        variants = {sku: {key: ITEMS[sku][key] for key in ("item_id", "options", "price")} for sku, *_ in rows}
        desk.read("get_product", product, {"name": name} | product | {"variants": variants})
    return desk
