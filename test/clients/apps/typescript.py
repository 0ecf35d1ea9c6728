from capstan_dev.packages import TYPESCRIPT_PACKAGE, require_typescript_package


def command():
    require_typescript_package()
    return ["node", TYPESCRIPT_PACKAGE / "conformance/app.mjs"], {}
