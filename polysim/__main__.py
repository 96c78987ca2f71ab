from polysim.cli.main import main

raise SystemExit(main())
