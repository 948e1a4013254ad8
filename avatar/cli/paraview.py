"""`avatar paraview`: where the plugin is, and how to load it."""

import click

from avatar.paraview import PLUGIN, introduce_python

_HOW_TO = """\
In ParaView, choose Tools > Manage Plugins > Load New, open this file, and tick Auto Load:

    {path}

Then open your data and choose Filters > Alphabetical > Avatar Saliency. Or, in pvpython:

    from paraview.simple import *
    LoadPlugin({path!r}, ns=globals())
    found = AvatarSaliency(Input=OpenDataFile("crush.ex2"), Avatar="crush.avatar.json")

ParaView 5.11 on Python 3.11, as in Debian 12, loads no Python plugin until you have run this
line, in pvpython or in View > Python Shell:

    import inspect; inspect.getargspec = inspect.getfullargspec"""


@click.command()
@click.option("--path", is_flag=True, help="Print only the plugin's file.")
@click.option("--serve", is_flag=True, hidden=True, help="Answer the plugin, which runs this.")
def command(path: bool, serve: bool) -> None:
    """Say how to load the plugin into ParaView."""
    if serve:
        from avatar.paraview import server

        server.serve()
        return
    introduce_python()
    click.echo(PLUGIN if path else _HOW_TO.format(path=str(PLUGIN)))
