"""The option of every command that compares CRDs with the objects stored under them."""

import click

allow_data_loss_option = click.option(
    "--allow-data-loss",
    metavar="CRD",
    multiple=True,
    help="Update this CRD, such as stores.example.com, even if that harms stored objects.",
)
