#include "tests/support/test.h"

#include "common/base/redact/credential_names.h"

static const char *const names[] = {
    [CREDENTIAL_NO] = "name author passed passenger compass design signal inside shipping pint "
                      "keyword hotpot barcode codec tickets announce card number \xff",
    [CREDENTIAL_POSSIBLE] = "code zip_code statusCode monkey appkey SLACK_WEBHOOK",
    [CREDENTIAL_LIKELY] = "key sort_key SSHKey keyId session Set-Cookie authorized ticket nonce "
                          "code_verifier client_assertion X-Hmac max_tokens",
    [CREDENTIAL_SURE] = "password user[passwd] passphrase passcode userPass PASS newpwd pw2 "
                        "client_secret credentials X-Amz-Signature sig accessToken jwt bearer "
                        "SAMLResponse _csrf X-XSRF Authorization Authentication-Info X-Auth-User "
                        "apikey X-Api-Key AWSAccessKeyId private_key PHPSESSID jsessionid "
                        "session_id connect.sid otp totp pinCode user%5Bpin%5D cvv cardCVC "
                        "card_number cardNumber pay[card][number] \xff-token",
};

static void names_are_ranked_by_their_words(void **state G_GNUC_UNUSED)
{
    assert_int_equal(credential_name_rank(""), CREDENTIAL_NO);
    for (credential_rank_t rank = CREDENTIAL_NO; rank <= CREDENTIAL_SURE; rank++) {
        g_auto(GStrv) list = g_strsplit(names[rank], " ", -1);
        for (char **name = list; *name; name++)
            if (credential_name_rank(*name) != rank)
                fail_msg("%s has rank %d, not %d", *name, credential_name_rank(*name), rank);
    }
}

static void expect_pattern(credential_rank_t least)
{
    g_autofree char *part = credential_name_pattern(least);
    g_autofree char *pattern = g_strconcat(part, "=", NULL);
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_RAW, 0, NULL);
    assert_int_equal(g_regex_get_capture_count(regex), 0);
    for (credential_rank_t rank = CREDENTIAL_NO; rank <= CREDENTIAL_SURE; rank++) {
        g_auto(GStrv) list = g_strsplit(names[rank], " ", -1);
        for (char **name = list; *name; name++) {
            g_autofree char *text = g_strconcat("/token?a=1&", *name, "=x", NULL);
            if (g_regex_match(regex, text, 0, NULL) != (rank >= least))
                fail_msg("the pattern of rank %d is wrong about %s", least, text);
        }
    }
}

static void a_pattern_finds_the_same_names_within_text(void **state G_GNUC_UNUSED)
{
    for (credential_rank_t least = CREDENTIAL_POSSIBLE; least <= CREDENTIAL_SURE; least++)
        expect_pattern(least);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_are_ranked_by_their_words),
        cmocka_unit_test(a_pattern_finds_the_same_names_within_text),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
