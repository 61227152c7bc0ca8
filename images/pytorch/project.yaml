description: A starter with torch and numpy
requirements: [numpy]
imports: [numpy]
smoke: {script: smoke.py, resume: exact}
