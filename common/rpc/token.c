#include "common/rpc/token.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/file.h"

enum { RANDOM_BYTES = 32, LONGEST_TOKEN = 1024 };

// An error never quotes the text, since it may be someone's secret.
static sc_status adopt(sc_text text, sc_arena *arena, const char **token) {
    while (text.length > 0 &&
           (text.at[text.length - 1] == '\n' || text.at[text.length - 1] == '\r'))
        text.length--;
    text = sc_text_trim(text);
    bool fit = text.length > 0 && text.length <= LONGEST_TOKEN;
    for (size_t i = 0; i < text.length; i++)
        fit &= text.at[i] > ' ' && text.at[i] <= '~';
    if (!fit)
        return sc_fail(SC_INVALID,
                       "a token is one word of 1 to %d printable ASCII characters; make one with "
                       "'openssl rand -hex 32'",
                       LONGEST_TOKEN);
    return sc_arena_print(arena, token, "%.*s", (int)text.length, text.at);
}

static sc_status read_token(const char *path, sc_arena *arena, const char **token) {
    SC_DEFER(sc_free) sc_bytes contents = {0};
    SC_TRY(sc_read_file(path, 2 * LONGEST_TOKEN, &contents));
    SC_TRY_IN(adopt((sc_text){contents.at, contents.count}, arena, token), "%s", path);
    return SC_OK;
}

sc_status sc_token_given(const char *file, sc_arena *arena, const char **token) {
    const char *variable = getenv(SC_TOKEN_VARIABLE);
    *token = NULL;
    if (file)
        SC_TRY_IN(read_token(file, arena, token), "--token-file");
    else if (variable && variable[0])
        SC_TRY_IN(adopt(sc_text_of(variable), arena, token), "$" SC_TOKEN_VARIABLE);
    return SC_OK;
}

sc_status sc_token_draw(sc_arena *arena, const char **token) {
    uint8_t bytes[RANDOM_BYTES];
    char digits[2 * RANDOM_BYTES + 1];
    if (getrandom(bytes, sizeof bytes, 0) != sizeof bytes)
        return sc_fail_errno("cannot draw a token");
    for (size_t i = 0; i < sizeof bytes; i++)
        snprintf(digits + 2 * i, 3, "%02x", bytes[i]);
    return sc_arena_print(arena, token, "%s", digits);
}

sc_status sc_draw_identity(uint64_t *identity) {
    if (getrandom(identity, sizeof *identity, 0) != sizeof *identity)
        return sc_fail_errno("cannot draw a random number");
    return SC_OK;
}

// Daemons that start together race to do this. A link, unlike a rename, keeps the first one's.
static sc_status create_secret(const char *path, sc_arena *arena) {
    const char *token = NULL;
    sc_path draft;
    SC_TRY(sc_token_draw(arena, &token));
    SC_TRY(sc_path_print(&draft, "%s.XXXXXX", path));
    SC_DEFER(sc_close) int descriptor = mkostemp(draft.text, O_CLOEXEC); // for its owner alone
    if (descriptor < 0)
        return sc_fail_errno("cannot create %s", path);
    bool made = dprintf(descriptor, "%s\n", token) > 0 && fsync(descriptor) == 0 &&
                (link(draft.text, path) == 0 || errno == EEXIST);
    sc_status status = made ? SC_OK : sc_fail_errno("cannot create %s", path);
    unlink(draft.text);
    return status;
}

static sc_status provide_at_home(sc_arena *arena, sc_path *path) {
    const char *config = getenv("XDG_CONFIG_HOME");
    bool moved = config && config[0] == '/';
    const char *base = moved ? config : getenv("HOME");
    if (!base || base[0] != '/')
        return sc_fail(SC_FAILED, "there is no home directory");
    sc_path folder;
    SC_TRY(sc_path_print(&folder, "%s%s/scull", base, moved ? "" : "/.config"));
    SC_TRY(sc_path_print(path, "%s/token", folder.text));
    if (sc_exists(path->text))
        return SC_OK;
    SC_TRY(sc_make_directories(folder.text));
    return create_secret(path->text, arena);
}

// Services and containers often have no home that they can write to.
static sc_status provide_secret(sc_arena *arena, sc_path *path) {
    SC_DEFER(sc_status_free) sc_status homeless = provide_at_home(arena, path);
    if (!homeless)
        return SC_OK;
    const char *temporary = getenv("TMPDIR");
    SC_TRY(sc_path_print(path, "%s/scull-token-%u", temporary && temporary[0] ? temporary : "/tmp",
                         geteuid()));
    return sc_exists(path->text) ? SC_OK : create_secret(path->text, arena);
}

sc_status sc_token_of_user(sc_arena *arena, const char **token) {
    sc_path path;
    SC_TRY_IN(provide_secret(arena, &path), "give $" SC_TOKEN_VARIABLE " or --token-file");
    struct stat info;
    if (lstat(path.text, &info) != 0)
        return sc_fail_errno("%s", path.text);
    if (!S_ISREG(info.st_mode) || info.st_uid != geteuid() || (info.st_mode & (S_IRWXG | S_IRWXO)))
        return sc_fail(SC_INVALID,
                       "%s is not a file that you alone can read, so it is no secret; remove it, "
                       "or give $" SC_TOKEN_VARIABLE " or --token-file",
                       path.text);
    return read_token(path.text, arena, token);
}

bool sc_token_matches(const char *token, sc_text offered) {
    size_t length = strlen(token);
    volatile size_t difference = length ^ offered.length;
    for (size_t i = 0; i < offered.length; i++)
        difference |= (uint8_t)(offered.at[i] ^ token[i % length]);
    return difference == 0;
}
