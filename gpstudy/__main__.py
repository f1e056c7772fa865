from gpstudy.cli import app

app(prog_name="gpstudy")
