from gibbsym.app.cli.main import app

app(prog_name="gibbsym")
