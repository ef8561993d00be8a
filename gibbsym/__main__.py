from gibbsym.cli.main import app

app(prog_name="gibbsym")
