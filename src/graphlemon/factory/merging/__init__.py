"""`graphlemon merge`: delivered branches, tested together and put on their target."""
