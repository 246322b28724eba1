from .onnx_optim.command import main

raise SystemExit(main())
