"""A made-up shop: its records, its calls and what its agent says."""

from tests.actors.clarify.desk import Desk, settings_for

VISA, MASTER, VOUCHER = "card_9513926", "card_1188220", "voucher_7701456"
LAMP, BOTTLE, CHAIR = "4202497723", "8310926033", "5726859009"
RED, BIG_RED, BIG_BLUE, DIM, BRIGHT = "1000000001", "1000000002", "1000000003", "2000000001", "2000000002"
HOME = {"street": "12 Alder Lane", "unit": "Suite 4", "city": "Boise", "state": "ID", "country": "USA", "zip": "83702"}


def chat(*messages):
    """The user speaks first."""
    desk = Desk(settings_for(chat_confirmation=True))
    talk(desk, *messages)
    return desk


def talk(desk, *messages):
    for position, text in enumerate(messages):
        (desk.agent if position % 2 else desk.user)(text)


def article(name, sku, price, **options):
    return {"name": name, "product": f"9{sku[1:]}", "sku": sku, "price": price, "options": options}


def variants(name, *rows):
    table = {sku: {"sku": sku, "options": options, "price": price} for sku, price, options in rows}
    return {"name": name, "variants": table}


def open_shop():
    desk = chat("Hello, I need help with an order. I am Noor Haddad, 83702.", "One moment.")
    methods = {
        VISA: {"source": "credit_card", "brand": "visa", "last_four": "2478", "id": VISA},
        MASTER: {"source": "credit_card", "brand": "mastercard", "last_four": "9012", "id": MASTER},
        VOUCHER: {"source": "gift_card", "balance": 61, "id": VOUCHER},
    }
    customer = {"name": {"first": "Noor", "last": "Haddad"}, "address": HOME, "payment_methods": methods}
    desk.read("get_customer", {"customer": "noor_haddad_44"}, customer)
    first = [
        article("Desk Lamp", LAMP, 135.24, color="white", dimmer="yes"),
        article("Water Bottle", BOTTLE, 47.76, color="blue", capacity="500ml"),
    ]
    for order, items in (("#A1000001", first), ("#A1000002", [article("Office Chair", CHAIR, 480.5, color="black")])):
        paid = [{"kind": "payment", "amount": round(sum(item["price"] for item in items), 2), "payment_id": VISA}]
        desk.read("get_order", {"order": order}, {"order": order, "address": HOME, "items": items, "payments": paid})
    bottles = variants(
        "Water Bottle",
        (BOTTLE, 47.76, {"color": "blue", "capacity": "500ml"}),
        (RED, 45.09, {"color": "red", "capacity": "500ml"}),
        (BIG_RED, 54.85, {"color": "red", "capacity": "1000ml"}),
        (BIG_BLUE, 51.1, {"color": "blue", "capacity": "1000ml"}),
    )
    lamps = variants(
        "Desk Lamp",
        (DIM, 140.0, {"color": "silver", "dimmer": "yes"}),
        (BRIGHT, 120.0, {"color": "silver", "dimmer": "no"}),
    )
    desk.read("get_product", {"product": "9310926033"}, bottles)
    desk.read("get_product", {"product": "9202497723"}, lamps)
    return desk


def give_back(*skus, payment=VISA, order="#A1000001"):
    return "return_items", {"order": order, "skus": list(skus), "payment_id": payment}


def swap(old, new, payment=VISA):
    return "exchange_items", {"order": "#A1000001", "skus": [old], "new_skus": [new], "payment_id": payment}


def move(**changes):
    return "change_order_address", {"order": "#A1000001"} | HOME | changes


def cancel(order, reason="no longer needed"):
    return "cancel_order", {"order": order, "reason": reason}


RETURN = "I can return the **Desk Lamp** from order #A1000001, refunded to your Visa ending in 2478. Do you confirm?"
SWAP = """Here is the exchange for order A1000001:

1. **Current:** Water Bottle (blue, 500 ml)
2. **New:** Water Bottle (red, 1000 ml), $54.85

Please confirm, and tell me which payment method to use for the difference of $7.09."""
BOTH = "Order #A1000001: I will return the Desk Lamp and the Water Bottle to your original payment method. Proceed?"
OPTIONS = "For order #A1000001, the Water Bottle comes in:\n1. red, 500ml, $45.09\n2. blue, 1000ml, $51.10\nWhich one?"
