// The options for a job's token and for TLS, and the credentials that they give a daemon.
#pragma once

#include "api/train.h"
#include "cli/command.h"

typedef struct {
    const char *token_file, *certificate_file, *key_file, *authority_file, *name;
    bool insecure;
} sc_security_options;

// clang-format off
#define SC_SECURITY_OPTIONS(options)                                                               \
    {"token-file", "PATH", "the secret that daemons share, in place of $SCULL_TOKEN",              \
     .text = &(options)->token_file},                                                              \
    {"tls-cert", "PATH", "the certificate that a pserver shows, as PEM",                           \
     .text = &(options)->certificate_file},                                                        \
    {"tls-key", "PATH", "its private key", .text = &(options)->key_file},                          \
    {"tls-ca", "PATH", "the certificate that vouches for the pservers' own",                       \
     .text = &(options)->authority_file},                                                          \
    {"tls-name", "NAME", "what the pservers' certificate names, if not their hosts",               \
     .text = &(options)->name},                                                                    \
    {"insecure", NULL, "allow plain text beyond loopback, the token included",                     \
     .flag = &(options)->insecure}
// clang-format on

SC_MUST_USE sc_status sc_security_check(const sc_invocation *call,
                                        const sc_security_options *options);

// Gives a daemon its credentials, and checks them against the addresses that it has been given.
SC_MUST_USE sc_status sc_security_equip(sc_invocation *call, const sc_security_options *options,
                                        sc_daemon_options *daemon);

// For a launcher: a token for its daemons and any TLS files' texts, after a check of what they
// would all find wrong.
SC_MUST_USE sc_status sc_security_for_launch(sc_invocation *call,
                                             const sc_security_options *options,
                                             sc_credentials *credentials);

// The options for TLS, as arguments for a daemon.
SC_MUST_USE sc_status sc_security_words(sc_invocation *call, const sc_security_options *options,
                                        sc_words *words);
