"""The workbench: a page on which to type a question and answers, and see the mistake.

The page sends text to `replies.reply`, and shows the HTML that comes back. That Python runs behind
`server` on this machine, or in the browser itself in the site that `site` writes.
"""
