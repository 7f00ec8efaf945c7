#include "core/command/command_line.h"

#include <unistd.h>

#include <boost/algorithm/string/replace.hpp>

#include <cstring>

#include "core/support/diagnostic.h"

namespace pleat {
namespace {

int report(std::string message) {
    if (isatty(STDERR_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr) {
        boost::replace_all(message, "error: ", "\033[1;31merror:\033[0m ");
        boost::replace_all(message, "\n    hint: ", "\n    \033[1;36mhint:\033[0m ");
    }
    std::fflush(stdout);
    std::cerr << message << "\n";
    return 1;
}

}  // namespace

int run_command_line(const char* name, const char* purpose, int argc, char** argv,
                     const std::function<void(CLI::App&)>& describe) {
    try {
        CLI::App app(purpose, name);
        app.require_subcommand(1);
        app.set_version_flag("--version", std::string(name) + " " PLEAT_VERSION);
        describe(app);
        try {
            app.parse(argc, argv);
        } catch (const CLI::ParseError& error) {
            return app.exit(error) == 0 ? 0 : 2;
        }
        if (std::fflush(stdout) != 0 || std::ferror(stdout) != 0)
            throw Error(std::string("cannot write to standard output: ") + std::strerror(errno));
        return 0;
    } catch (const Error& error) {
        return report(error.what());
    } catch (const std::bad_alloc&) {
        return report("error: out of memory");
    } catch (const std::exception& error) {
        return report(std::string("error: ") + error.what());
    }
}

}  // namespace pleat
